# @package _global_
# A series has few columns, and a wide network memorises its noise.
model:
  hidden: 32

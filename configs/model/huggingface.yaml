# A pretrained text encoder from the Hugging Face hub
_target_: trainer.models.probes.HuggingFace
name: auto # or a folder; auto is an English or a multilingual one
ngrams: true # the head also weighs tokens and their pairs by TF-IDF
dropout: 0.5
members: 1 # heads, each of which holds out its own fold; for a frozen body

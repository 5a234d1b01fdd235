"""Many runs from one command: which to try, where to run them, and when to give up on one."""

"""The Hydra configs, installed as `trainer.configs`."""

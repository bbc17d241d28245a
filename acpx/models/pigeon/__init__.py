"""The curious pigeon of Chen, Li and Li, its box, and the models that it is compared with."""

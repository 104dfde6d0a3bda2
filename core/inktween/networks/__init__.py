"""The trained networks. Only the modules that define one import PyTorch."""

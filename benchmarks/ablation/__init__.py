"""What each statistical constant earns: one module for each ``config.py``."""

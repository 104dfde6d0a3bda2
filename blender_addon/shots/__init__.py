"""Reading shots, planning their gaps and writing inbetweens. Nothing here needs a window.

These modules import numpy, so the interface imports them only when it is first used.
"""

"""Pictures: taking keys apart, tracing them, and drawing frames from a gap's motion."""

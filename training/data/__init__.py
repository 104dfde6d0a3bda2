"""Line drawings with exact correspondence, generated from rigs and from procedural actors."""

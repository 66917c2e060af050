//! Writes and reads AMD GPU code objects.

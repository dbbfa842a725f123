"""Quality hints, face detection and rating prediction, without torch. See docs/advice.md."""

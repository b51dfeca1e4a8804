"""Our method for continuous video: the catalogue of actions, their strength in each frame, and their events."""

"""Would the queue have helped? A labelled file, run through it with simulated nurses."""

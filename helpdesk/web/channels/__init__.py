"""What channels add to the nurse's screens."""

"""What the operator can do and see. The commands and the screen are both thin layers over this package."""

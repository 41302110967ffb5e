"""Records what a release stores and prints, and checks that later builds have lost none of it."""

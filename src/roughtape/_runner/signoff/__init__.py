"""Running a sign-off, which is a sweep of the suite `hazards` with placebos."""

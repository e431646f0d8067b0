"""Reading an answer's English: its figures, subjects and claims."""

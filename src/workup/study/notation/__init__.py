"""What people write in a cell besides one number or one word, read alike in training and for new patients."""

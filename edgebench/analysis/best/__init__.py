"""Answer what to run on which board: from cases to choices, and from choices to one."""

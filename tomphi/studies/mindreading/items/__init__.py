"""A battery of stories and questions: reading one, and generating one."""

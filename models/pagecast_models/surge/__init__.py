"""Is a count taking off, and what would be usual instead?"""

"""The learning algorithms. They see the rules, and never a distance or a formula."""

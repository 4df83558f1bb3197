"""What is offered beside tools: instructions, resources, prompts and completions."""

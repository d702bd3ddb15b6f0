Audit:
  payload: {type: string, examples: [signed in]}

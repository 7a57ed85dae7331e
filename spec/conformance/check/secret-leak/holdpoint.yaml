holdpoint: 1
secrets: [TOKEN]

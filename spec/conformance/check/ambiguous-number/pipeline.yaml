holdpoint: 1
nodes:
  release:
    type: action
    uses: set
    with:
      version: 1.10
      account: 012345678901
      id: 12345678901234567890
      commit: 12e4567

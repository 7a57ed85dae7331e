holdpoint: 1
sandbox: { repository: app }
input: { title: string }
nodes:
  commit:
    type: action
    uses: shell
    with:
      run: echo "${{ input.title }}" >> CHANGES.md

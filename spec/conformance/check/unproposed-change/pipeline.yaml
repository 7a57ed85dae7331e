holdpoint: 1
sandbox: { repository: app }
nodes:
  format:
    type: action
    uses: shell
    with: { run: npm run format }
    changes_code: true
    next: worth_it
  worth_it:
    type: decision
    choices:
      many: { when: size(nodes.format.changed_files) > 3, next: open }
      few: { next: end }
  open:
    type: action
    uses: change-request
    with: { title: Format the code }

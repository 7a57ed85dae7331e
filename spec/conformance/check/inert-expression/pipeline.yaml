holdpoint: 1
input: { name: string }
nodes:
  done:
    type: end
    output:
      greeting: "${{ input.name }}, or {{ input.name }}"
      title: Issue #${{ input.name }}
      for_a_mailer: "Dear {{ user.name }}"

holdpoint: 1
input: { n: number, s: string }
nodes:
  done:
    type: end
    output:
      cut_short: ${{ input.n + }}
      assigned: ${{ input.n = 3 }}
      worded: ${{ input.n > 1 and input.n < 5 }}
      misspelt: ${{ input.s.startWith('a') }}
      misused: ${{ contains(input.s, 'a') }}
      lookahead: ${{ input.s.matches('a(?=b)') }}
      unclosed: Total ${{ input.n
      empty: ${{ }}
      quoted: "He said \"${{ input.s.trimm() }}\""
      folded: >
        A long text whose second line
        holds ${{ has(input) }}.

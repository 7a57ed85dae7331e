holdpoint: 1
nodes:
  done:
    type: end
    output:
      list:
        - ${{ true ? 1 : 2 }}
      tight: { a:1 }
      pasted:
          b: 2

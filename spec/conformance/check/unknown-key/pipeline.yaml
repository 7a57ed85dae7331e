holdpoint: 1
descripton: Misspelt.
nodes:
  fetch:
    type: action
    use: http
    next: send
  send:
    type: action
    uses: http
    with: { url: "https://shop.example", header: { accept: text/plain } }
    next: { success: review }
  review:
    type: approval
    nxt: done
  done:
    type: end

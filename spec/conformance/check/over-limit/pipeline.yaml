holdpoint: 1
nodes:
  fetch:
    type: action
    uses: http
    with: { url: "https://shop.example" }
    timeout: 1h

holdpoint: 1
nodes:
  fetch:
    type: action
    uses: htpp
    with: { url: "https://shop.example" }

holdpoint: 1
principals:
  ana:
    tokens: [hp_first_token_itself, hp_second_token_itself]
  ben: { colour: red, tokens: hp_third_token_itself }

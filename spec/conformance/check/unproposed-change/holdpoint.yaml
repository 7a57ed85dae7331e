holdpoint: 1
repositories:
  app: { url: "https://git.example/app.git" }

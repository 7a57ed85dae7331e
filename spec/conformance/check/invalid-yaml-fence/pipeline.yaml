```yaml
holdpoint: 1
nodes:
  done: { type: end }
```

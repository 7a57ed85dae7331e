holdpoint: 1
description: Fetch the diff of a commit from where it left another.
input: { base: string, head: string }
uses: http
with:
  url: ${{ vars.GITHUB_API }}/repos/${{ vars.GITHUB_OWNER }}/${{ vars.GITHUB_REPO }}/compare/${{ input.base }}...${{ input.head }}
  headers:
    accept: application/vnd.github.diff
    authorization: Bearer ${{ secrets.GITHUB_TOKEN }}
retry: { attempts: 3 }

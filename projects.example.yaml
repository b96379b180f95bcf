# Copy this to ~/army/projects.yaml, or let `army init` write that file.
# docs/configuration.md describes every key.

settings:
  concurrency: 2
  language: en # or zh
  models:
    auditor: sonnet # the other roles keep their defaults
  limits:
    day_usd: 50

projects:
  # Code on GitHub: label an issue `auto-eligible`, and approve its pull request.
  shop:
    path: ~/code/shop
    repo: acme/shop
    setup: npm ci
    test: npm test
    copy_files: [.env.test]
    env:
      NODE_ENV: test
    ports: [5432]
    reviewers: [your-login]

  # Code without `repo` uses the local forge: `army new` opens an issue, and a merge moves the branch in `path`.
  scripts:
    path: ~/code/scripts
    test: python3 -m unittest

  # A folder: approved deliverables are written into it.
  videos:
    path: ~/media/videos
    worker_type: media
    notes: Subtitles are SRT, with at most 42 characters a line.

  # The same, and the worker may search and read the web.
  market:
    path: ~/research/market
    worker_type: research

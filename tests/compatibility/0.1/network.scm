(firmware (network "network.toml"))

(on (every (ms 500))
  (broadcast 'count count))

(on (given (message 'count) (= node-id 0))
  (check "nobody is ahead of the source" (<= (arg 0) count) (sender) (arg 0) count))
(on finish (output count))

;; What must hold between the neighbours of a network.
(define-library (wringerx network)
  (export one-leader no-jump-after-reboot queue-bound density-bound link-bound)
  (begin

    ;; (one-leader CLAIM (within D) (term X) (leader ID))
    (define-syntax one-leader
      (syntax-rules (within)
        ((_ claim (within duration) clause ...)
         (watch-claims claim duration #t (sender) clause ...))))

    (define-syntax watch-claims
      (syntax-rules (term leader)
        ((_ claim duration _ who (term which) more ...)
         (watch-claims claim duration which who more ...))
        ((_ claim duration which _ (leader who) more ...)
         (watch-claims claim duration which who more ...))
        ((_ claim duration which who)
         (let ((claims (make-window duration))) ; the latest leader of each term
           (on claim
             (let* ((term which) (leader who) (rival (window-ref claims term)))
               (window-add! claims term leader)
               (check "one leader at a time" (or (not rival) (equal? rival leader))
                      leader rival)))))
        ((_ claim duration which who clause more ...)
         (syntax-error "`one-leader` takes (term X) or (leader ID), not" clause))))

    (define longest-delay 5000000)      ; in ns: a message's time on the way makes a boot seem later

    ;; Word of a reboot may be lost, so it is repeated, and may then come after the jump.
    (define-syntax no-jump-after-reboot
      (syntax-rules (by within)
        ((_ place (by step) (within duration))
         (let ((booted #f) (armed #f)
               (last-neighbour #f) (last-reboot #f)
               (before #f) (since #f) (jump-time #f)) ; of a jump that no reboot explains yet
           (define (correlate rebooted-neighbour time)
             (when (and jump-time time (>= jump-time (- time longest-delay))
                        (within? (- (now) (- jump-time time)) duration))
               (set! jump-time #f)
               (violation (source-text place " jumps after a neighbour reboots")
                          rebooted-neighbour (shown-as place before) (shown-as place since))))
           (define (give-up)
             (when jump-time
               (warn (source-text place " jumped, but no neighbour was heard to have rebooted"))))

           (on boot (set! booted (now)) (set! armed #f))
           (on (arming) (set! armed #t))
           (on (any boot (after (ms 10)) (after (ms 40)) (after (ms 150)) (after (ms 500)))
             (when booted (broadcast 'wx-booted (- (now) booted))))
           (on (message 'wx-booted)
             (let ((time (- (now) (arg 0))))
               (correlate (sender) time)
               (when (or (not last-reboot) (> time last-reboot))
                 (set! last-reboot time)
                 (set! last-neighbour (sender)))))
           ;; A node that has just booted has to catch up.
           (on (given (change place) (and armed (not (and booted (within? booted duration)))))
             (when (> (distance (old) (new) (bits-of place)) step)
               (give-up)
               (set! before (old))
               (set! since (new))
               (set! jump-time (now))
               (correlate last-neighbour last-reboot)))
           (on (any power-fail finish) (give-up))))))

    ;; The shorter way round.
    (define (distance a b bits)
      (let ((half (expt 2 (- bits 1))) (direct (abs (- a b))))
        (if (<= direct half) direct (- half (- direct half)))))

    ;; The clauses are those of `invariant`.
    (define-syntax queue-bound
      (syntax-rules (within)
        ((_ length limit (within duration) clause ...)
         (let ((heard (make-window duration)) (addressing (make-window duration)))
           (define (neighbours) (sorted-keys heard))
           (define (senders) (sorted-keys addressing))
           (on packet
             (window-add! heard (sender))
             (when (= (destination) node-id) (window-add! addressing (sender))))
           (invariant (source-text length " stays within " limit) (<= length limit)
                      length (senders) (neighbours) clause ...)))))

    (define-syntax density-bound
      (syntax-rules (within of)
        ((_ limit (within duration)) (density-bound limit (within duration) (of packet)))
        ((_ limit (within duration) (of trigger))
         (let ((heard (make-window duration)))
           (define (neighbours) (sorted-keys heard))
           (on trigger
             (window-add! heard (sender))
             (check (source-text "at most " limit " neighbours") (<= (window-count heard) limit)
                    (neighbours)))))))

    (define (sorted-keys window) (list-sort < (window-keys window)))

    (define-syntax link-bound
      (syntax-rules (of)
        ((_ ratio strength) (link-bound ratio strength (of packet)))
        ((_ ratio strength (of trigger))
         (let ((least (share ratio)) (counts (list #f)))
           (on (given trigger (or (< (rssi) strength) (is-well-known? counts (sender))))
             (check "the link holds up" (and (>= (reception-ratio) least) (>= (rssi) strength))
                    (sender) (reception-ratio) (rssi)))))))

    (define (share ratio)
      (if (and (real? ratio) (<= 0 ratio 1))
          ratio
          (error "a reception ratio is from 0 to 1, but got" ratio)))

    ;; Counts a frame. The ratio of a link's first few says little.
    (define (is-well-known? counts id)
      (let ((entry (assv id (cdr counts))))
        (cond ((not entry) (set-cdr! counts (cons (cons id 1) (cdr counts))) #f)
              ((< (cdr entry) 7) (set-cdr! entry (+ (cdr entry) 1)) #f)
              (else #t))))))

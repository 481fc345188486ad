;; What must hold of runtimes that run a task again, and do not undo all that it wrote.
(define-library (wringerx tasks)
  (export reads-repeat)
  (begin

    ;; (reads-repeat PLACE ...)
    ;; Needs the events `checkpoint` and `restore`, and uses `checkpoint-start` if there is one. What a
    ;; failed attempt left in a place does no harm if the next one writes the place before it reads it.
    (define-syntax reads-repeat
      (syntax-rules ()
        ((_ place ...) (begin (expect checkpoint) (expect restore) (watch-reads place) ...))))

    (define-syntax watch-reads
      (syntax-rules ()
        ((_ place)
         (let ((committed #f) (begun #f) (left-over #f)
               (settled #f)             ; `committed` is from a checkpoint or a restore
               (was-read #f) (booted #f) (rebooted #f))
           (on boot (set! left-over #f) (set! rebooted booted) (set! booted #t))
           ;; Until then, it is what the first task has read. A restore may be what initialises it.
           (on (nth 1 (arming)) (set! committed (snapshot place)))
           (on restore
             (let ((found (snapshot place)))
               (when (or (equal? found begun) (not (or settled (and was-read rebooted))))
                 (set! committed found))
               (set! settled #t)
               (set! begun #f)
               (set! left-over (and (not (equal? found committed)) found))))
           ;; One instruction may both read and write, so the read comes first.
           (on (read place)
             (when committed (set! was-read #t))
             (when left-over
               (violation (source-text "a task reads what a failed attempt left in " place)
                          (differences committed left-over) place)))
           (on (write place)
             (set! left-over #f)
             (when (and committed (not settled) (not was-read)) (set! committed (snapshot place))))
           (if-event checkpoint-start (on checkpoint-start (set! begun (snapshot place))) #f)
           (on checkpoint
             (set! committed (snapshot place))
             (set! settled #t)
             (set! begun #f)
             (set! left-over #f))))))))

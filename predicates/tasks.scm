;; What must hold of runtimes that run a task again, and do not undo all that it wrote.
(define-library (wringerx tasks)
  (export reads-repeat)
  (import (wringerx %forms))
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
         (let ((committed #f) (left-over #f)
               (begun '())              ; what a commit that was cut short may have left
               (saving #f) (any-begun #f) (recovering #f)
               (settled #f)             ; `committed` is from a checkpoint or a restore
               (armed #f) (was-read #f) (booted #f) (rebooted #f))
           (on boot
             (set! left-over #f) (set! saving #f) (set! recovering #t)
             (set! rebooted booted) (set! booted #t))
           ;; Until then, it is what the first task has read. A restore may be what initialises it.
           (on (nth 1 (arming))
             (set! armed #t)
             (set! committed (and (%is-fixed? place) (snapshot place))))
           (on restore
             (let ((found (snapshot place)))
               (when (and settled recovering (not rebooted) (not any-begun))
                 (warn (source-text "`checkpoint` fires before the first `restore`, which can hide "
                                    "what a failure leaves; define `checkpoint-start`")))
               (unless (and committed (or settled (and was-read rebooted)) (not (member found begun)))
                 (set! committed found))
               (set! settled #t) (set! recovering #f) (set! begun '())
               (set! left-over (and (not (equal? found committed)) found))))
           ;; One instruction may both read and write, so the read comes first.
           (on (read place)
             (set! was-read armed)
             (when left-over
               (violation (source-text "a task reads what a failed attempt left in " place)
                          (differences committed left-over) place)))
           (on (write place)
             (set! left-over #f)
             (when (and armed (not settled) (not was-read)) (set! committed (snapshot place))))
           (if-event checkpoint-start
                     (on checkpoint-start
                       (set! begun (list (snapshot place))) (set! saving #t) (set! any-begun #t))
                     #f)
           ;; With no start it is a second return, as from `setjmp`, or finishes the last boot's.
           (on checkpoint
             (cond ((or saving (not any-begun))
                    (set! committed (snapshot place))
                    (set! settled #t) (set! saving #f) (set! begun '()) (set! left-over #f))
                   ((and recovering (pair? begun))
                    (set! begun (list (snapshot place) (last begun))))))))))))

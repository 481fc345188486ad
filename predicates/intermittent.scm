;; What must hold of firmware that loses power.
(define-library (wringerx intermittent)
  (export restores-match makes-progress not-starved stays-fresh)
  (import (wringerx %forms))
  (begin

    ;; (restores-match PLACE ... (except PLACE ...))
    ;; Needs the events `checkpoint` and `restore`, and uses `checkpoint-start` if there is one.
    (define-syntax restores-match
      (syntax-rules (except)
        ((_ place ... (except exception ...))
         (let ((baseline #f) ; the last checkpoint that was finished or restored
               (initial #f)  ; stands in for it until there is one
               (begun '())   ; since the baseline
               (saving #f)   ; the one that this boot is busy with
               (any-begun #f) (any-finished #f) (must-restore #f) (recovering #f)
               (any-restored #f) (booted #f) (rebooted #f)
               (compared (hunting?))) ; a hunt fails the power, though not in its steady run
           (define-syntax capture
             (syntax-rules () ((_) (snapshot place ... (except exception ...)))))
           (define (notice-missing-restore)
             (when must-restore
               (warn "a boot went on without restoring the last finished checkpoint")))

           (on boot
             (set! saving #f) (set! must-restore any-finished) (set! recovering #t)
             (set! rebooted booted) (set! booted #t))
           (on (nth 1 (arming)) ; when a pointer to the places may still be null
             (set! initial (and (%is-fixed? place) ... (%is-fixed? exception) ... (capture))))
           (on restore
             (let ((restored (capture)) (expected (or baseline initial)))
               (when (and any-finished (not any-begun) (not any-restored) (not rebooted))
                 (warn (source-text "`checkpoint` fires before the first `restore`, which can hide "
                                    "what a failure leaves; define `checkpoint-start`")))
               (set! any-restored #t)
               (set! must-restore #f)
               (set! compared (or compared any-begun any-finished))
               ;; A module that came late cannot know what was saved before.
               (if (or (not (if-loaded-late baseline (or baseline any-begun)))
                       (not expected)
                       (equal? restored expected)
                       (among? restored begun))
                   (begin (set! baseline restored) (set! begun '()))
                   (violation (source-text "bad restore of " place ...)
                              (differences (if (null? begun) expected (car begun)) restored)))))
           (if-event checkpoint-start
                     (on checkpoint-start
                       (notice-missing-restore)
                       (set! saving (capture))
                       (set! any-begun #t)
                       (unless (among? saving begun) (set! begun (cons saving begun))))
                     #f)
           (expect checkpoint)
           (on checkpoint
             ;; Before it restores, a runtime may finish the commit that a failure cut short.
             (if recovering (set! recovering #f) (notice-missing-restore))
             ;; Some runtimes resume as a second return from their checkpoint, which saves nothing.
             (when (or saving (not any-begun))
               (set! baseline (or saving (capture)))
               (set! begun '())
               (set! saving #f)
               (set! any-finished #t)))
           (on finish
             (notice-missing-restore)
             (unless compared
               (warn (source-text "no checkpoint was ever restored; "
                                  "fail the power, as `hunt` and `load --fail-every` do"))))))
        ((_ place ...) (restores-match place ... (except)))))

    (define (among? state states)
      (and (pair? states) (or (equal? state (car states)) (among? state (cdr states)))))

    (define-syntax makes-progress
      (syntax-rules (within)
        ((_ place-or-trigger (within duration))
         (let-syntax ((report (syntax-rules ()
                                ((_ trigger evidence (... ...))
                                 (on (without trigger duration)
                                   (violation (source-text place-or-trigger " makes no progress")
                                              evidence (... ...)))))))
           (%expect-lasting (after duration))
           (if-event place-or-trigger
                     (report place-or-trigger)
                     (report (any (change place-or-trigger) (moves place-or-trigger))
                             place-or-trigger))))))

    (define-syntax not-starved
      (syntax-rules (boots)
        ((_ subject (boots count))
         (let ((limit (at-least-one count)))
           (if (hunting?)
               (warn "a hunt leaves out `not-starved`: failures that come soon enough starve anything")
               (if-event subject
                         (report-starvation subject limit () subject)
                         (if-event restore
                                   (if (non-volatile? subject)
                                       (starves-in-place subject limit (restore))
                                       (starves-across-restores subject limit))
                                   (starves-in-place subject limit ()))))))))

    ;; Start-up's stores are no progress. A change that a failure cuts short shows in the bytes.
    (define-syntax starves-in-place
      (syntax-rules ()
        ((_ place limit (recovery ...))
         (let ((armed #f) (differs? (novelty)))
           (unless (non-volatile? place)
             (warn (source-text place " is in RAM, so work that is done again counts as progress; "
                                "define the event `restore`")))
           (on boot (set! armed #f))
           (on (arming) (set! armed #t))
           (on recovery (differs? (snapshot place))) ...
           (report-starvation place limit (recovery ...)
                              (any (given (any (change place) (moves place)) armed)
                                   (given (any boot power-fail)
                                          (and (non-volatile? place) (differs? (snapshot place)))))
                              place)))))

    ;; In RAM it starts again in each boot, so only what a restore brings back has lasted. That is
    ;; known one boot late.
    (define-syntax starves-across-restores
      (syntax-rules ()
        ((_ place limit)
         (let ((differs? (novelty)) (boot-count 0) (restored #f))
           (on boot (set! boot-count (min 2 (+ boot-count 1))))
           ;; What the boots before the first restore have saved is not known.
           (report-starvation place (+ limit 1) ()
                              (given restore
                                     (let ((is-first (not restored)))
                                       (set! restored #t)
                                       (or (differs? (snapshot place))
                                           (and is-first (= boot-count 2)))))
                              place)))))

    ;; Gives a test of whether a value is not the one from the call before.
    (define (novelty)
      (let ((last #f))
        (lambda (value)
          (let ((before last))
            (set! last value)
            (and before (not (equal? before value)))))))

    ;; With a `recovery`, the subject is a lasting place. What a boot stores up to that event is no
    ;; progress, and nor is what the next recovery takes back.
    (define-syntax report-starvation
      (syntax-rules ()
        ((_ subject count (recovery ...) progress evidence ...)
         (let ((limit count) (barren-boots 0) (progressed #t) (closed #f))
           (define (count-barren! boots)
             (let ((earlier barren-boots))
               (set! barren-boots boots)
               (when (and (< earlier limit) (>= boots limit))
                 (violation (source-text subject " is starved") barren-boots evidence ...))))
           (on progress (set! progressed #t))
           ;; A reset ends a boot with no `power-fail`, so the next `boot` closes it.
           (on (any (given power-fail (begin (set! closed #t) #t))
                    (given boot (let ((open (not closed))) (set! closed #f) open)))
             (count-barren! (if progressed 0 (+ barren-boots 1)))
             (set! progressed #f))
           (let ((restored #f) (recovered #f)
                 (worked-to #f)         ; what the last boot that recovered went on to leave
                 (if-undone 0))         ; the barren boots, if nothing since then has lasted
             (on (given boot restored)
               (when recovered (set! worked-to (and (zero? barren-boots) (snapshot subject))))
               (set! recovered #f)
               (set! if-undone (min limit (+ if-undone 1))))
             (on (given recovery (not recovered))
               (let ((found (snapshot subject)))
                 (when (and (equal? found restored) (not (equal? found worked-to)))
                   (count-barren! (max barren-boots if-undone)))
                 (set! restored found) (set! recovered #t) (set! progressed #f)
                 (set! if-undone barren-boots))))
           ...))))

    (define (at-least-one count)
      (if (and (exact-integer? count) (> count 0))
          count
          (error "the number of boots must be 1 or more, but is" count)))

    ;; Nobody knows how long the power was off, so what was written before a failure is stale.
    (define-syntax stays-fresh
      (syntax-rules (within at)
        ((_ place (within duration) (at use))
         (let ((armed #f) (written #f) (written-before #f) (stale #f))
           (on boot (set! armed #f) (set! written-before written) (set! stale written))
           (on (arming) (set! armed #t))
           ;; What start-up and a restore store is as old as it was.
           (if-event restore (on restore (set! stale (or stale written-before))) #f)
           (on (without (given (write place) armed) duration) (set! stale #t))
           (on (given use armed) (check (source-text place " is stale") (not stale) place))
           (on (given (write place) armed) (set! written #t) (set! stale #f))))
        ((_ place (within duration)) (stays-fresh place (within duration) (at (read place))))))))

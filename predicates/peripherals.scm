;; What must hold of the chip's peripherals, which forget their configuration without power.
(define-library (wringerx peripherals)
  (export peripherals-match)
  (begin

    ;; (peripherals-match NAME ... (except NAME ...) (at TRIGGER))
    (define-syntax peripherals-match
      (syntax-rules ()
        ((_ part ...) (collect-parts () () restore part ...))))

    (define-syntax collect-parts
      (syntax-rules (except at)
        ((_ names exceptions moment) (compare-peripherals names exceptions moment))
        ((_ names (exception ...) moment (except name ...) more ...)
         (collect-parts names (exception ... name ...) moment more ...))
        ((_ names exceptions moment (at trigger) more ...)
         (collect-parts names exceptions trigger more ...))
        ((_ (name ...) exceptions moment another more ...)
         (collect-parts (name ... another) exceptions moment more ...))))

    (define-syntax title
      (syntax-rules ()
        ((_) "bad restore of peripherals")
        ((_ name ...) (source-text "bad restore of peripherals " name ...))))

    (define-syntax compare-peripherals
      (syntax-rules ()
        ((_ (name ...) (exception ...) moment)
         (let ((baseline #f) ; the last checkpoint that was finished or restored
               (begun '())   ; since the baseline
               (saving #f)   ; the one that this boot is busy with
               (any-begun #f) (recovering #f) (due #f)
               (compared (hunting?))) ; a hunt fails the power, though not in its steady run
           (define (capture) (peripheral-snapshot name ... (except exception ...)))
           (define (allow! state)
             (unless (member state begun) (set! begun (cons state begun))))
           (define (notice-missed-moment)
             (when due
               (set! due #f)
               (warn (source-text "peripherals were not compared after a restore, since "
                                  moment " did not follow it"))))

           (on boot (set! saving #f) (set! recovering (and baseline #t)) (set! due #f))
           (on restore (set! recovering #f) (set! due (and baseline #t)))
           (on (given moment due)
             (let ((found (capture)))
               (set! due #f)
               (set! compared #t)
               (if (or (equal? found baseline) (member found begun))
                   (begin (set! baseline found) (set! begun '()))
                   (violation (title name ...)
                              (differences (unlike baseline found) (unlike found baseline))))))
           (if-event checkpoint-start
                     (on checkpoint-start
                       (notice-missed-moment)
                       (set! any-begun #t)
                       (set! saving (capture))
                       (allow! saving))
                     #f)
           (expect checkpoint)
           (on checkpoint
             ;; Some runtimes resume as a second return from their checkpoint, which saves nothing.
             (when (or saving (not any-begun))
               (notice-missed-moment)
               (let ((state (or saving (capture))))
                 (set! saving #f)
                 ;; Before it restores, a runtime may finish the commit that a failure cut short.
                 (if recovering
                     (allow! state)
                     (begin (set! baseline state) (set! begun '()))))))
           (on finish
             (notice-missed-moment)
             (unless compared
               (warn (source-text "peripherals were never compared; "
                                  "fail the power, as `hunt` and `load --fail-every` do"))))))))

    ;; The entries of a snapshot that the other has not, so that the evidence is small.
    (define (unlike entries others)
      (let next ((entries entries) (others others) (kept '()))
        (cond ((null? entries) (reverse kept))
              ((equal? (car entries) (car others)) (next (cdr entries) (cdr others) kept))
              (else (next (cdr entries) (cdr others) (cons (car entries) kept))))))))

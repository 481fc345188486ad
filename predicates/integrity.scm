;; What must hold of a firmware's data, whatever happens to the device.
(define-library (wringerx integrity)
  (export stays-function monotonic stack-bound transitions)
  (begin

    ;; The clauses are those of `invariant`.
    (define-syntax stays-function
      (syntax-rules (or-null)
        ((_ pointer (or-null) clause ...)
         (invariant (source-text pointer " stays a function")
                    (or (zero? pointer) (function? pointer))
                    pointer clause ...))
        ((_ pointer clause ...)
         (invariant (source-text pointer " stays a function") (function? pointer)
                    pointer clause ...))))

    ;; Checks each new value against the one before: after injected faults too, and across boots
    ;; if the place is non-volatile.
    (define-syntax follows
      (syntax-rules ()
        ((_ name place (previous present) test clause ...)
         (let ((previous #f) (latest #f) (started #f) (rebooted #f))
           (on boot (set! rebooted #t))
           (invariant name
                      (let ((present place)
                            (first (or (not started) (and rebooted (not (non-volatile? place))))))
                        (set! rebooted #f)
                        (set! previous latest)
                        (set! latest present)
                        (set! started #t)
                        (or first (equal? previous present) test))
                      (shown-as place previous) place clause ...)))))

    (define-syntax monotonic
      (syntax-rules (wrapping)
        ((_ counter (wrapping) clause ...)
         (follows (source-text counter " never goes back") counter (previous present)
                  (is-ahead? previous present (bits-of counter))
                  clause ...))
        ((_ counter clause ...)
         (follows (source-text counter " never goes back") counter (previous present)
                  (> present previous)
                  clause ...))))

    ;; By less than half of all values, as with serial numbers.
    (define (is-ahead? previous present bits)
      (if (> present previous)
          (not (bit-set? (- bits 1) (- present previous)))
          (not (bit-set? (- bits 1) (bitwise-not (- previous present 1))))))

    ;; Its allowed steps are written as (FROM TO ...).
    (define-syntax transitions
      (syntax-rules ()
        ((_ state step ...) (collect-steps state () () step ...))))

    (define-syntax collect-steps
      (syntax-rules (from at)
        ((_ state ((source destination ...) ...) (clause ...))
         (follows (source-text state " makes only allowed transitions") state (previous present)
                  (or (and (is? previous source) (or (is? present destination) ...)) ...)
                  clause ...))
        ((_ state steps (clause ...) (from trigger) more ...)
         (collect-steps state steps (clause ... (from trigger)) more ...))
        ((_ state steps (clause ...) (at trigger) more ...)
         (collect-steps state steps (clause ... (at trigger)) more ...))
        ((_ state (step ...) clauses (source destination ...) more ...)
         (collect-steps state (step ... (source destination ...)) clauses more ...))))

    (define (is? value state)
      (if (or (symbol? state) (procedure? state))
          (error "a state is a number, an enumerator, or (address-of FUNCTION), not" state)
          (equal? (as-number value) (as-number state))))

    (define (as-number value) (if (boolean? value) (if value 1 0) value))

    (define-syntax stack-bound
      (syntax-rules ()
        ((_ bytes)
         (let ((top #f))
           (invariant "the stack stays in bounds" (<= (size-of 'stack) bytes)
                      (size-of 'stack) (reg 'sp)
                      (at (write 'stack)))
           (on (nth 1 (arming)) (set! top (+ (reg 'sp) (size-of 'stack))))
           (on finish
             (when (and top (> (reg 'sp) top))
               (warn "SP is above the main stack, and `stack-bound` sees no other")))))))))

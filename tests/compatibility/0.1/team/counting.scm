(define-syntax counted
  (syntax-rules ()
    ((_ trigger ...)
     (let ((counts (list (let ((count (vector 0)))
                           (on trigger (vector-set! count 0 (hits)))
                           count)
                         ...)))
       (on finish (output (map (lambda (count) (vector-ref count 0)) counts)))
       (length counts)))))

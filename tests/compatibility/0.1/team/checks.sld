(define-library (team checks)
  (export stays-below)
  (begin
    (define-syntax stays-below
      (syntax-rules ()
        ((_ place limit)
         (invariant (source-text place " stays below " limit) (< place limit)))))))

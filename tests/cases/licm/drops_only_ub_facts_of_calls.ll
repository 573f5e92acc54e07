; A speculated call loses the attributes that give UB. It keeps those that give poison, its ABI attributes and !annotation.
; ARGS: -S -verify-each -passes=loop-mssa(licm)
declare ptr @pure(ptr, i8) speculatable memory(none) nounwind willreturn
define void @f(i1 %wanted, i1 %again, ptr %p, i8 %k, ptr %out) {
entry:
  br label %body
body:
  br i1 %wanted, label %use, label %latch
use:
  %r = call noundef nonnull ptr @pure(ptr noundef dereferenceable(4) %p, i8 signext %k), !annotation !{!"note"}
  store volatile ptr %r, ptr %out
  br label %latch
latch:
  br i1 %again, label %body, label %done
done:
  ret void
}
; CHECK: %r = call nonnull ptr @pure(ptr %p, i8 signext %k), !annotation
; CHECK: body:

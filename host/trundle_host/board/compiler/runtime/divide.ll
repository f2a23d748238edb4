; Division for a processor that has an instruction for it.

define internal i32 @divide(i32 %a, i32 %b) #0 {
  %is_minus_one = icmp eq i32 %b, -1  ; x86 traps on the most negative word divided by it
  br i1 %is_minus_one, label %negate, label %divide
negate:
  %negated = sub i32 0, %a
  ret i32 %negated
divide:
  %quotient = sdiv i32 %a, %b
  ret i32 %quotient
}

; The instruction has no state that an interrupt would have to keep.
define internal void @save_divider(ptr %saved) alwaysinline #0 {
  ret void
}

define internal void @restore_divider(ptr %saved) alwaysinline #0 {
  ret void
}

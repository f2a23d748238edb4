; CPython as the interpreter, through the callbacks that ../host.py puts into @host.
;
; An exception cannot unwind compiled code here. So @has_failed is set before each callback, and
; the callback clears it unless it raises. Every function returns as soon as it sees the flag set.

@host = global [3 x ptr] zeroinitializer
@has_failed = global i32 0

define ptr @enter_from_host(ptr %words) #0 {
  %result = call ptr @enter(ptr %words)
  ret ptr %result
}

define internal i1 @failed() alwaysinline #0 {
  %flag = load i32, ptr @has_failed
  %failed = icmp ne i32 %flag, 0
  ret i1 %failed
}

define internal void @raised() alwaysinline #0 {
  ret void
}

define internal void @leave_interrupt(i32 %failure) alwaysinline #0 {
  ret void
}

define internal ptr @allocate(i32 %size) #0 {
  %callback = load ptr, ptr @host
  store i32 1, ptr @has_failed
  %memory = call ptr %callback(i32 %size)
  ret ptr %memory
}

define internal ptr @attribute(ptr %object, i32 %name) #0 {
  %callback = load ptr, ptr getelementptr (ptr, ptr @host, i32 1)
  store i32 1, ptr @has_failed
  %result = call ptr %callback(ptr %object, i32 %name)
  ret ptr %result
}

define internal ptr @invoke(ptr %object, i32 %name, i32 %count, ptr %slots) #0 {
  %callback = load ptr, ptr getelementptr (ptr, ptr @host, i32 2)
  %arguments = getelementptr ptr, ptr %slots, i32 2
  store i32 1, ptr @has_failed
  %result = call ptr %callback(ptr %object, i32 %name, i32 %count, ptr %arguments)
  ret ptr %result
}

; The host's table of objects begins with the names. An object is 4 × its index + 2.
define internal ptr @name(i32 %number) #0 {
  %shifted = shl i32 %number, 2
  %tagged = or i32 %shifted, 2
  %object = inttoptr i32 %tagged to ptr
  ret ptr %object
}

define internal ptr @box_array(ptr %array, i32 %typecode) #0 {
  %is_none = icmp eq ptr %array, null
  br i1 %is_none, label %done, label %label
label:
  %typecode_at = getelementptr i32, ptr %array, i32 1
  store i32 %typecode, ptr %typecode_at
  br label %done
done:
  ret ptr %array
}

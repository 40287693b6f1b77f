# Reads the paths of a checkout's Terraform files, and prints each root that reaches a remote module.
# TOPS lists the folders that azdrift scans, one to a line. This goes by lines and parses no HCL,
# so a call that it cannot follow counts as remote.

function clean(path,    parts, kept, count, depth, i) {
  count = split(path, parts, "/")
  for (i = 1; i <= count; i++) {
    if (parts[i] == ".." && depth > 0 && kept[depth] != "..") depth--
    else if (parts[i] != "." && parts[i] != "") kept[++depth] = parts[i]
  }
  path = "."
  for (i = 1; i <= depth; i++) path = path "/" kept[i]
  return path
}

function is_under(folder, top) {
  return index(folder "/", top "/") == 1
}

function read(file, folder,    line, open) {
  while ((getline line < file) > 0) {
    if (file ~ /\.json$/) {
      if (line ~ /"module"/) remote[folder] = 1
      if (line ~ /"(backend|cloud)"/) has_state[folder] = 1
      continue
    }
    if (line ~ /^[ \t]*(#|\/\/)/) continue
    if (line ~ /^[ \t]*(backend[ \t]+"?[a-z0-9]+"?|cloud)[ \t]*[{]/) has_state[folder] = 1
    if (line ~ /^[^A-Za-z"]*module[ \t]+[^ \t=]+[ \t]*[{]/) open++
    if (open && match(line, /(^|[ \t{])source[ \t]*=[ \t]*"\.\.?(\/[^"$]*)?"/)) {
      line = substr(line, RSTART, RLENGTH - 1)
      caller[++calls] = folder
      callee[calls] = clean(folder "/" substr(line, index(line, "\"") + 1))
      open--
    }
  }
  close(file)
  if (open) remote[folder] = 1
}

{
  folder = clean($0 "/..")
  if ($0 ~ /\.tfstate$/) has_state[folder] = 1
  else read($0, folder)
}

END {
  do {
    grew = 0
    for (i = 1; i <= calls; i++) {
      if ((callee[i] in remote) && !(caller[i] in remote)) grew = remote[caller[i]] = 1
    }
  } while (grew)

  count = split(ENVIRON["TOPS"], tops, "\n")
  for (t = 1; t <= count; t++) {
    top = clean(tops[t])
    for (i = 1; i <= calls; i++) {
      if (is_under(caller[i], top) && caller[i] != callee[i]) called[top, callee[i]] = 1
    }
    for (folder in remote) {
      if (is_under(folder, top) && ((folder in has_state) || !((top, folder) in called))) print folder
    }
  }
}

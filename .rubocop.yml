AllCops:
  NewCops: disable
  SuggestExtensions: false
  TargetRubyVersion: 3.1
Layout/LineLength:
  Max: 100
Style/StringLiterals:
  EnforcedStyle: double_quotes
Style/StringLiteralsInInterpolation:
  EnforcedStyle: double_quotes
